import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { REQUEST_SECONDS, type Request } from '../lambdas/core/control';
import type { JournalEntry } from '../lambdas/core/journal';
import type { Deployment } from './deployment';
import { EXIT, explain, WrongUse, type ExitCode } from './errors';
import { timeOfDay } from './format';
import { editControl } from './records';
import { styled, type Line, type Terminal } from './terminal';
import { followJournal, poll } from './waiting';

export const RENEW_MILLISECONDS = 60_000;

/** What a command works with. */
export interface Context {
  deployment: Deployment;
  terminal: Terminal;
}

type Unsigned<R> = R extends Request ? Omit<R, 'id' | 'at' | 'by'> : never;
export type Wish = Unsigned<Request>;

/** For the journal's readers. It proves nothing: anyone who may write the control can claim any name. */
export const operator = (): string =>
  `${process.env.USER ?? process.env.USERNAME ?? 'operator'}@${hostname()}`;

export async function confirm(terminal: Terminal, question: string, yes: boolean | undefined): Promise<void> {
  if (yes) return;
  if (!terminal.interactive)
    throw new WrongUse('Nothing was changed. Without a terminal to ask on, pass --yes.');
  if (!/^y(es)?$/i.test((await terminal.ask(`${question} [y/N] `)).trim())) {
    throw new Error('Nothing was changed.');
  }
}

export async function wake({ deployment, terminal }: Context): Promise<void> {
  await deployment.wake().catch((error: unknown) => {
    terminal.complain(`Could not wake the reconciler, so this waits for its schedule. ${explain(error)}`);
  });
}

export interface Ticket {
  id: string;
  /** Filing again keeps the request from expiring. */
  file(): Promise<void>;
  /** As filing again, but a request that was lost with the state, and may have been carried out, stays lost. */
  renew(): Promise<void>;
  /** Never throws: a request that stays behind expires. */
  withdraw(): Promise<void>;
}

export function ticketFor({ deployment: { table }, terminal }: Context, wish: Wish): Ticket {
  const id = randomUUID();
  const replaceWith = async (...own: Request[]) => {
    await editControl(table, (control) => ({
      ...control,
      requests: [...control.requests.filter((request) => request.id !== id), ...own],
    }));
  };
  return {
    id,
    file: () => replaceWith({ ...wish, id, at: Date.now(), by: operator() }),
    async renew() {
      await editControl(table, (control) => ({
        ...control,
        requests: control.requests.map((request) =>
          request.id === id ? { ...request, at: Date.now() } : request,
        ),
      }));
    },
    withdraw: () =>
      replaceWith().catch((error: unknown) =>
        terminal.complain(
          `Could not withdraw the request, which stands for up to ${REQUEST_SECONDS / 60} minutes. ${explain(error)}`,
        ),
      ),
  };
}

export const journalLine = (entry: JournalEntry): Line => [
  styled('dim', `${timeOfDay(entry.at)}  `),
  entry.message,
];

/** Has the reconciler carry out a wish under its lease, and shows the journal meanwhile. */
export async function submit(context: Context, wish: Wish, timeoutMinutes: number): Promise<ExitCode> {
  const { deployment, terminal } = context;
  const news = await followJournal(deployment.table);
  const ticket = ticketFor(context, wish);
  const settlement = async () => {
    const entries = await news();
    terminal.print(...entries.map(journalLine));
    return entries.find((entry) => entry.request?.id === ticket.id);
  };

  let renewedAt = Date.now();
  const renewedSettlement = async () => {
    const entry = await settlement();
    if (!entry && Date.now() - renewedAt >= RENEW_MILLISECONDS) {
      renewedAt = Date.now();
      await ticket.renew();
    }
    return entry;
  };

  let settled: JournalEntry | undefined;
  terminal.signal.throwIfAborted();
  try {
    await ticket.file();
    await wake(context);
    settled = await poll(
      { milliseconds: timeoutMinutes * 60_000, signal: terminal.signal },
      renewedSettlement,
    );
  } catch (error) {
    terminal.complain('Withdrawing the request. If it was already under way, "history" will show it.');
    throw error;
  } finally {
    await ticket.withdraw();
  }

  settled ??= await settlement();
  if (!settled) {
    throw new Error(
      'The reconciler did not settle the request in time, so it is withdrawn. "status" says what it waits for, ' +
        'and "history" whether it had begun.',
    );
  }
  if (!settled.request?.granted) throw new Error(`Refused: ${settled.message}`);
  return EXIT.fine;
}
