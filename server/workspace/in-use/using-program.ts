/** A program that has a file open for writing, or has locked it. */
export interface UsingProgram {
  path: string;
  pid: number;
  /** The name is empty where the system does not show it to this user. */
  program: string;
}
