/** The version in package.json, filled in by the bundler. */
declare const AIRLOCK_VERSION: string;

declare module '*.sh' {
  const text: string;
  export default text;
}

declare module '*.py' {
  const text: string;
  export default text;
}

/** A program for `node -e`, as text. */
declare module '*.inline.cjs' {
  const text: string;
  export default text;
}

/** A part of an agent's plug-in, as text. */
declare module '*.inline.mjs' {
  const text: string;
  export default text;
}
