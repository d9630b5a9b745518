export const majority = (voters: number): number => Math.floor(voters / 2) + 1;

/** How many more voters may fail with quorum kept. Negative when it is already lost. */
export const failureTolerance = (voters: number, healthy: number): number => healthy - majority(voters);

/** Whether `healthyOthers` are a quorum of what is left once one of `voters` is removed. */
export const quorumAfterRemoval = (voters: number, healthyOthers: number): boolean =>
  healthyOthers >= majority(voters - 1);

/** Whether `healthyOthers` are a quorum while one of `voters` is away but still a member. */
export const quorumWhileAway = (voters: number, healthyOthers: number): boolean =>
  healthyOthers >= majority(voters);
