/** Timers that end together, so that nothing fires once the lab has stopped. */
export class Timers {
  private readonly pending = new Set<NodeJS.Timeout>();
  stopped = false;

  /** Returns the function that cancels it, as does `every`. */
  after(milliseconds: number, work: () => void): () => void {
    const cancel = this.keep(
      setTimeout(
        () => {
          cancel();
          work();
        },
        Math.min(milliseconds, 2 ** 31 - 1),
      ),
    );
    return cancel;
  }

  every(milliseconds: number, work: () => void): () => void {
    return this.keep(setInterval(work, milliseconds));
  }

  stop(): void {
    this.stopped = true;
    for (const timer of this.pending) clearTimeout(timer);
  }

  private keep(timer: NodeJS.Timeout): () => void {
    if (this.stopped) clearTimeout(timer);
    else this.pending.add(timer);
    return () => {
      clearTimeout(timer);
      this.pending.delete(timer);
    };
  }
}
