import { Command, CommanderError } from 'commander';
import { ConfigError } from '../lambdas/config';
import { EXIT, explain, WrongUse, type ExitCode } from './errors';
import { declareCommands } from './program';
import { Terminal, type Io } from './terminal';

/** Runs one command. Never throws: whatever goes wrong is one line and an exit code. */
export async function main(args: string[], io: Io): Promise<ExitCode> {
  const terminal = new Terminal(io);
  const program = new Command('etcd-handover').exitOverride().configureOutput({
    writeOut: (text) => io.stdout.write(text),
    writeErr: (text) => io.stderr.write(text),
    outputError: (text) => terminal.complain(text.replace(/^error: /, '')),
  });
  let code: ExitCode = EXIT.fine;
  declareCommands(program, terminal, (result) => (code = result));

  try {
    await program.parseAsync(args, { from: 'user' });
    return code;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.fine : EXIT.wrongUse;
    if (io.signal.aborted) {
      terminal.complain('Interrupted.');
      return EXIT.interrupted;
    }
    terminal.complain(explain(error));
    return error instanceof WrongUse || error instanceof ConfigError ? EXIT.wrongUse : EXIT.problem;
  }
}
