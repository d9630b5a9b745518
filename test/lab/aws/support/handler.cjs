// The Lambda of the stack's tests: its event says what to do.
/* global Buffer, console, exports, fetch, process */
exports.handler = async (event, context) => {
  if (event.RequestType) {
    const refuse = event.ResourceProperties.Refuse === event.RequestType;
    console.log(event.RequestType);
    const answer = {
      ...event,
      PhysicalResourceId: 'one',
      Status: refuse ? 'FAILED' : 'SUCCESS',
      Reason: 'no',
    };
    await fetch(event.ResponseURL, { method: 'PUT', body: Buffer.from(JSON.stringify(answer)) });
  }
  if (event.fail) throw new RangeError('as asked');
  if (event.hang) await new Promise(() => undefined);
  if (event.print) console.log(JSON.stringify(event.print));
  if (event.source) console.log(event['detail-type']);
  if (event.call) {
    await fetch(process.env.AWS_ENDPOINT_URL, {
      method: 'POST',
      headers: { authorization: `Credential=${process.env.AWS_ACCESS_KEY_ID}/1/r/autoscaling/aws4_request` },
      body: event.call,
    });
  }
  return { pid: process.pid, where: process.env.WHERE, remaining: context.getRemainingTimeInMillis() };
};
