import recommended from './recommended.yaml';

export const PRESET_PREFIX = 'airlock:';
export const RECOMMENDED = 'airlock:recommended';

/** The text of each preset, by the name that `extends` uses. */
export const PRESETS: ReadonlyMap<string, string> = new Map([[RECOMMENDED, recommended]]);
