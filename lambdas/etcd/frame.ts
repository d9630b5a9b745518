import { createHash } from 'node:crypto';
import type { Parameters } from './parameters';

/** What the node script printed between its first and last lines. */
export class Frame {
  constructor(private readonly lines: string[]) {}

  /** The rest of each line that starts with these words. */
  all(...words: string[]): string[] {
    const prefix = `${words.join(' ')} `;
    return this.lines
      .filter((line) => `${line} `.startsWith(prefix))
      .map((line) => line.slice(prefix.length));
  }

  /** A call that was made again is reported again, and the later report counts. */
  last(...words: string[]): string | undefined {
    return this.all(...words).at(-1);
  }

  /** Such a line's next word, and the text after it. */
  coded(...words: string[]): { code: string; text: string } | undefined {
    const [code, ...text] = this.last(...words)?.split(' ') ?? [];
    return code === undefined ? undefined : { code, text: text.join(' ') };
  }
}

/** The frame, or why the output is not this instance's whole answer to this command. */
export function openFrame(output: string, instanceId: string, sent: Parameters): Frame | string {
  const lines = output.trimEnd().split('\n');
  const end = lines.pop();
  const checksum = createHash('sha256')
    .update(`${lines.join('\n')}\n`)
    .digest('hex');
  // The output is never quoted: what is not ours may be anything.
  if (end !== `end ${checksum}`)
    return `the output (${output.length} characters) is cut short or is not a report`;

  const [name, version, from, verb, expiresAt] = lines[0]?.split(' ') ?? [];
  if (name !== 'etcd-handover' || version !== '1') return 'the report is in a format that is not known here';
  if (from !== instanceId) return `the report comes from ${from}, not from ${instanceId}`;
  if (verb !== sent.verb || expiresAt !== sent.expiresAt) return 'the report answers another command';
  return new Frame(lines.slice(1));
}
