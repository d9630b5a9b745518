#!/usr/bin/env node
import { main } from '../cli/main';

// The SDK is pinned, so its notice about future releases is no concern of the operator's.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

// A command tidies up when it is interrupted. A terminal's Ctrl-C can arrive twice, once through npm.
const interruption = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => interruption.abort());

// The reader has left, as `head` does.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => interruption.abort());

const { stdout, stderr, env } = process;
void main(process.argv.slice(2), {
  stdin: process.stdin,
  stdout,
  stderr,
  env,
  signal: interruption.signal,
}).then((code) => (process.exitCode = code));
