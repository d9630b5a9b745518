import { App } from 'aws-cdk-lib/core';
import { ConfigError } from '../lambdas/config';
import { configFromContext } from '../lib/context';
import { EtcdHandoverStack } from '../lib/stack';

try {
  const app = new App();
  const config = configFromContext(app.node.getAllContext() as Record<string, unknown>);
  new EtcdHandoverStack(app, config);
  app.synth();
} catch (error) {
  if (!(error instanceof ConfigError)) throw error;
  console.error(error.message);
  // Not exitCode: on a natural exit the CDK would still synthesize the empty app.
  process.exit(2);
}
