import { etcdBinary, program, PROGRAM_NAMES } from './index';

/** Prints the path of a program, installing it first if need be. */
async function main(name = ''): Promise<void> {
  const etcd = /^etcd(?:@(.+))?$/.exec(name);
  const other = PROGRAM_NAMES.find((known) => known === name);
  if (etcd) console.log(await etcdBinary(etcd[1]));
  else if (other) console.log(await program(other));
  else
    throw new Error(
      `Unknown program "${name}". Name one of: etcd, etcd@VERSION, ${PROGRAM_NAMES.join(', ')}.`,
    );
}

main(process.argv[2]).catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
