import { runBatch } from './batch';

process.on('message', ([first, end]: [number, number]) => {
  void runBatch(first, end).then((batch) => process.send!(batch));
});
