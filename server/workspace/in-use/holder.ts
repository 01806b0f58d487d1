/** A program that has a file open for writing, or has locked it. */
export interface Holder {
  path: string;
  pid: number;
  /** Empty where the system does not tell this user. */
  program: string;
}
