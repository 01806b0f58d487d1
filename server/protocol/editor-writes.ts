import * as z from 'zod';

/** The content of a larger file is not sent to the daemon. */
export const MAX_REPORTED_BYTES = 1024 * 1024;

/** Something that a person has just done to a file in an editor. Paths are absolute. */
export const editorWrite = z.discriminatedUnion('kind', [
  /** This is sent before the file is written, whereas the `save` that follows can be a while behind the disk. */
  z.object({ kind: z.literal('saving'), path: z.string() }),
  z.object({
    kind: z.literal('save'),
    path: z.string(),
    /** The bytes that the save replaced; null where there was no file. Left out where they are not known. */
    before: z.base64().nullable().optional(),
    /** What was saved, so that a write which follows at once is not taken for part of it. */
    text: z.string().optional(),
  }),
  z.object({ kind: z.literal('create'), path: z.string() }),
  z.object({ kind: z.literal('delete'), path: z.string() }),
  z.object({ kind: z.literal('move'), from: z.string(), path: z.string() }),
]);
export type EditorWrite = z.output<typeof editorWrite>;
