import { closeSync, openSync, readSync } from 'node:fs';

const chunk = Buffer.alloc(1 << 16);

/** Follows a growing file. */
export class Tail {
  private readonly file: number;
  private unfinished = '';

  constructor(path: string) {
    this.file = openSync(path, 'r');
  }

  /** The whole lines that were written since the last call. */
  lines(): string[] {
    let text = this.unfinished;
    for (let size; (size = readSync(this.file, chunk)) > 0;) text += chunk.toString('latin1', 0, size);
    const lines = text.split('\n');
    this.unfinished = lines.pop() ?? '';
    return lines;
  }

  close(): void {
    closeSync(this.file);
  }
}
