import { startLab } from '../../../lab/lab';
import { retry } from '../../../lab/nodes/wait';
import { start } from './run';

/** A lab, and the command line pointed at it. */
export async function startOperatedLab(options) {
  const lab = await startLab(options);
  Object.assign(process.env, lab.environment);
  const begin = (args) => start([...args.split(' '), '--config', lab.state().config]);
  const cli = (args) => begin(args).ended;
  const json = async (args) => {
    const { out, err } = await cli(`${args} --json`);
    expect(err).toBe('');
    return JSON.parse(out);
  };
  return {
    lab,
    begin,
    cli,
    json,
    /** The first status of which `expectation` holds. */
    statusWhen: (expectation) =>
      retry('the status', { seconds: 90, everyMs: 500 }, async () => {
        const status = await json('status');
        expectation(status);
        return status;
      }),
    terminations: () =>
      lab.timeline
        .of('instance')
        .filter(({ state }) => state === 'Terminating')
        .map(({ instanceId }) => instanceId),
  };
}
