// These bound what a hostile file can cost the YAML parser.
export const MAX_POLICY_BYTES = 1024 * 1024;
export const MAX_DEPTH = 32;
export const MAX_ALIAS_USES = 1000;
