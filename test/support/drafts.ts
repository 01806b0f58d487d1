import { airlockBin } from './world';

/** The same world, in which whatever a driver starts is started in a draft. */
export const inDraft = (world, ...flags) => ({
  ...world,
  start: (program, args, options) =>
    world.start(process.execPath, [airlockBin, 'start', ...flags, '--', program, ...args], options),
});

export const draftsOf = (world) => world.airlockJson(['draft', 'list']);

/** A review's or a draft's files, each as `KIND PATH`. */
export const filesOf = ({ files }) => files.map(({ kind, path }) => `${kind} ${path}`).sort();
