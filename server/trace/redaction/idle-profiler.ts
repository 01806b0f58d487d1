/** Stands in for `@secretlint/profiler`, which keeps every mark and so grows without bound in a daemon. */
export const secretLintProfiler = { mark(): void {} };
