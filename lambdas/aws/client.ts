/**
 * The deadlines of every SDK client. The SDK has none by default, and without `throwOnRequestTimeout` it
 * only logs. `requestTimeout` ends with the reply's headers, so `socketTimeout` ends a body that stalls.
 * A call takes three attempts at most.
 */
export function clientOptions(attemptMilliseconds = 5000) {
  return {
    maxAttempts: 3,
    requestHandler: {
      connectionTimeout: Math.min(3000, attemptMilliseconds),
      requestTimeout: attemptMilliseconds,
      throwOnRequestTimeout: true,
      socketTimeout: attemptMilliseconds,
    },
  };
}
