import { etcdBinary } from '../../lab/programs';
import { RealCluster } from './etcd-rules/real';
import { perform } from './etcd-rules/subject';
import { SCENES } from './etcd-rules/table';

describe.each(['3.4.3', '3.4.23', '3.5'])('real etcd %s', (version) => {
  let binary: string;
  beforeAll(async () => void (binary = await etcdBinary(version)), 600_000);

  test.concurrent.each(SCENES)(
    '$name',
    async (scene) => {
      const { got, wanted } = await RealCluster.with(binary, scene.voters, (cluster) =>
        perform(scene, cluster),
      );
      expect(got).toEqual(wanted);
    },
    120_000,
  );
});
