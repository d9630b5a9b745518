import { isolate } from '../../../lab/nodes/kubeadm/isolate';

test('without root, one message says why real nodes cannot run', async () => {
  const user = jest.spyOn(process, 'getuid').mockReturnValue(1000);
  await expect(isolate(['false'])).rejects.toThrow('This host cannot run real nodes: they need root.');
  user.mockRestore();
});
