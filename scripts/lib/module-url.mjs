// Stands in for `import.meta.url`, which some libraries read and a CommonJS bundle lacks.
export const moduleUrl = /* @__PURE__ */ (() => require('node:url').pathToFileURL(__filename).href)();
