/** In milliseconds, bytes and counts. */
export interface Limits {
  time: number;
  cpu: number;
  memory: number;
  processes: number;
  disk: number;
  output: number;
}

/** Says which files to hide. Its fields mean what a plan's do. */
export type FileFilter = Pick<SandboxPlan, 'key' | 'hides' | 'mayHideBeneath'>;

/** What the policy lets one command see and do. The engine makes it, and a sandbox carries it out. */
export interface SandboxPlan {
  /** Plans whose functions give the same answers have the same key, so that a scan can be reused. */
  key: string;
  /** Files and folders outside the workspace that rules or grants let it read. They may not exist. */
  readable: string[];
  /** Folders outside the workspace where a write could be allowed or approved. They may not exist. */
  writable: string[];
  /** Airlock's own folders, which stay out of reach even beneath a readable one. */
  forbidden: string[];
  /** Whether it may not read this canonical path. A folder is hidden only if all that could be beneath it is. */
  hides(path: string, isFolder: boolean): boolean;
  /** This is false where nothing beneath this folder can be hidden, so that a scan may skip it. */
  mayHideBeneath(folder: string): boolean;
  /**
   * Whether a `deny` or `ask` rule on reading covers this folder, or names a place beneath it. Defaults do not
   * count, nor does a relative pattern that might match something inside.
   */
  guards(folder: string): boolean;
  /** Whether a write to this canonical path is denied outright. For a folder: to all beneath it. */
  deniesWrite(path: string, isFolder: boolean): boolean;
  /**
   * What `deny` and `ask` rules on reading and the machine layer hide, apart from the closing of everything outside
   * the workspace that no rule opens. It holds in toolchains and /etc, which commands see without a rule.
   */
  restrictions: FileFilter;
  /** Names paths that `deniesWrite` is about to get, so that git is asked about them together, if at all. */
  prefetch?(paths: string[]): void;
  /** Names of variables to pass in. */
  env: string[];
  /** Names of the variables that hold the policy's secrets, which never pass whatever their values. */
  secretVariables: string[];
  ports: number[];
  sockets: string[];
  limits: Limits;
}
