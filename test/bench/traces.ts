/** Traces and results made by hand. Times are in seconds. */

export const step = (seconds, kind, instanceId = 'a') => ({ at: seconds * 1000, kind, instanceId });

export const sample = (seconds, milliseconds, rest = {}) => ({ at: seconds * 1000, milliseconds, ...rest });

/** Takes one second, and its script runs at the end of it. */
export const trip = (seconds, verb = 'observe') => ({
  verb,
  sentAt: (seconds - 1) * 1000,
  ranAt: seconds * 1000,
  endedAt: seconds * 1000,
});

/** A roll from second 10 to second 40. */
export const trace = ({ traffic = {}, ...rest } = {}) => ({
  startedAt: 10_000,
  wholeAt: 38_000,
  warmupSeconds: 2,
  traffic: { endedAt: 40_000, samples: [], renewals: [], watches: [{ seen: {} }], ...traffic },
  steps: [],
  trips: [],
  secondsWithoutQuorum: 0,
  deadMembers: 0,
  writesLost: 0,
  ...rest,
});

export const result = (contender, changes = {}) => ({
  round: 1,
  pace: 'early',
  contender,
  requests: 4000,
  failed: 0,
  failedBesideFollowers: 0,
  longestWriteGapSeconds: 0.1,
  p99Milliseconds: 30,
  longestWatchDelaySeconds: 0,
  leaderChanges: 1,
  secondsWithoutQuorum: 0,
  leasesLost: 0,
  writesLost: 0,
  deadMembers: 0,
  rollSeconds: 50,
  errors: {},
  delay: { roundTrips: [6, 6, 6], roundTripSeconds: 1, requiredSeconds: 40 },
  ...changes,
});
