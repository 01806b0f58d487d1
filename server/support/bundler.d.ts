/** The version in package.json, filled in by the bundler. */
declare const AIRLOCK_VERSION: string;

declare module '*.sh' {
  const text: string;
  export default text;
}
