import { startAws } from '../../lab/aws';
import { retry } from '../../lab/nodes/wait';

/** An empty stand-in account around each test of a file, with the SDK's environment pointed at it. */
export function useAccount() {
  const account = {
    aws: undefined,

    /** A group whose instances are all in service. */
    async group(settings) {
      const group = account.aws.autoScaling.createGroup(settings);
      await account.until(
        () => group.instances.filter(({ state }) => state === 'InService').length === group.desired,
      );
      return group;
    },

    until: (condition) =>
      retry(String(condition), { seconds: 10 }, async () => {
        account.aws.autoScaling.tick();
        account.aws.autoScaling.tick();
        expect(condition()).toBeTruthy();
      }),

    operations: () => account.aws.calls().map((call) => call.operation),
  };
  beforeEach(async () => {
    account.aws = await startAws();
    Object.assign(process.env, account.aws.environment);
  });
  afterEach(() => account.aws.stop());
  return account;
}
