import fc from 'fast-check';
import { duration } from '../../cli/format';
import { styled, table, Terminal } from '../../cli/terminal';
import { fakeIo } from './support/run';

function written(use, options) {
  const io = fakeIo(options);
  use(new Terminal(io));
  return io.stdout.text + io.stderr.text;
}

const codes = [
  '\x1b[2J',
  '\x1b]0;title\x07',
  '\x1b',
  '\x9b31m',
  '\r',
  '\n',
  '\b',
  '\x7f',
  '\u202e',
  '\u2028',
];
const hostile = fc
  .array(fc.oneof(fc.constantFrom(...codes), fc.string({ unit: 'binary' })))
  .map((parts) => parts.join(''));
const oneSafeLine = /^[^\p{Cc}\u202e\u2028]*\n$/u;

test('no text can put a control character on the terminal', () => {
  fc.assert(
    fc.property(hostile, (text) => {
      expect(written((terminal) => terminal.print(text), { terminal: true })).toMatch(oneSafeLine);
      expect(written((terminal) => terminal.print(styled('red', text)))).toMatch(oneSafeLine);
      expect(written((terminal) => terminal.complain(text))).toMatch(oneSafeLine);
    }),
  );
});

test('JSON is safe to print and loses nothing', () => {
  fc.assert(
    fc.property(hostile, (text) => {
      const output = written((terminal) => terminal.json({ text }, 0));
      expect(output).toMatch(oneSafeLine);
      expect(JSON.parse(output)).toEqual({ text });
    }),
  );
});

test.each([
  [{ terminal: true }, '\x1b[31mdown\x1b[39m\n'],
  [{ terminal: false }, 'down\n'],
  [{ terminal: true, env: { NO_COLOR: '1' } }, 'down\n'],
  [{ terminal: true, env: { TERM: 'dumb' } }, 'down\n'],
])('colour with %j', (options, expected) => {
  expect(written((terminal) => terminal.print(styled('red', 'down')), options)).toBe(expected);
});

test('columns line up after cleaning', () => {
  const lines = table(
    ['A', 'B'],
    [
      ['\x1b[1mx', '1'],
      [styled('red', 'long'), '2'],
    ],
  );
  expect(written((terminal) => terminal.print(...lines))).toBe('A     B\nx     1\nlong  2\n');
});

test.each([
  [-5, '0.0s'],
  [1234, '1.2s'],
  [9990, '10s'],
  [59_600, '1m 0s'],
  [95_000, '1m 35s'],
  [47 * 3_600_000 + 60_000, '47h 1m'],
])('%d ms read as %s', (milliseconds, text) => expect(duration(milliseconds)).toBe(text));
