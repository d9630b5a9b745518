/** A refusal as AWS words it. `code` is the one on the wire, which the SDK may rename. */
export class AwsError extends Error {
  override name = 'AwsError';

  constructor(
    readonly code: string,
    message: string,
    readonly status = 400,
  ) {
    super(message);
  }
}

export const invalid = (message: string): AwsError => new AwsError('ValidationError', message);

/** The SDK sends any number, so every range is checked here. */
export function inRange(name: string, value: number, min: number, max: number, code = 'ValidationError') {
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  throw new AwsError(
    code,
    `1 validation error detected: Value '${value}' at '${name}' failed to satisfy constraint: Member must be between ${min} and ${max}`,
  );
}
