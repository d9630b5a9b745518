import { ssmAdmin } from '../../etcd/ssm';
import { environment, lazyRuntime } from '../runtime';

export const runtime = lazyRuntime((options) =>
  ssmAdmin({ ...options, documentName: environment('DOCUMENT_NAME') }),
);
