import * as z from 'zod';

const path = z
  .string()
  .min(1)
  .max(4096)
  .describe('Absolute, or relative to the folder that the server started in');
const folder = path.default('.');
const positive = z.number().int().min(1);

/** The tools of `airlock mcp`. */
export const OWN_TOOLS = {
  read: {
    description: 'Read a text file. A long one comes in parts: go on with `offset`.',
    readOnly: true,
    input: z.strictObject({
      path,
      offset: positive.default(1).describe('The first line to give, counted from 1'),
      limit: positive.optional().describe('The most lines to give'),
    }),
  },
  list: {
    description: "List what is in a folder. A folder's name ends in `/`, and a link's in `@`.",
    readOnly: true,
    input: z.strictObject({ path: folder }),
  },
  search: {
    description:
      'Find the lines that match a pattern, in a file or beneath a folder. It follows no link, and enters `.git` and dependency folders such as `node_modules` only where `path` leads into them.',
    readOnly: true,
    input: z.strictObject({
      pattern: z.string().min(1).max(1000).describe('A JavaScript regular expression'),
      path: folder,
      glob: z.string().min(1).max(200).optional().describe('Search only files like this, such as `*.ts`'),
      ignoreCase: z.boolean().default(false),
    }),
  },
  write: {
    description: 'Create a file, with any missing folders, or replace all that it holds.',
    readOnly: false,
    input: z.strictObject({ path, content: z.string() }),
  },
  edit: {
    description: 'Replace a piece of text in a file. The piece must occur once, unless `replaceAll` is set.',
    readOnly: false,
    input: z.strictObject({
      path,
      oldText: z.string().min(1),
      newText: z.string(),
      replaceAll: z.boolean().default(false),
    }),
  },
  delete: {
    description: 'Delete one file.',
    readOnly: false,
    input: z.strictObject({ path }),
  },
  command: {
    description:
      'Run a Bash command, with no input. What it writes is judged afterwards, and the result says what did not land.',
    readOnly: false,
    input: z.strictObject({
      command: z.string().min(1),
      cwd: folder,
      timeout: positive.max(86_400).optional().describe('In seconds. Time spent on a review does not count.'),
    }),
  },
  fetch: {
    description: 'Make an HTTP request, and give the status and text of the response. It follows redirects.',
    readOnly: false,
    input: z.strictObject({
      url: z.url({ protocol: /^https?$/, error: 'this is not an http:// or https:// URL' }).max(8192),
      method: z.enum(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE']).default('GET'),
      headers: z.record(z.string(), z.string()).default({}),
      body: z.string().optional(),
    }),
  },
};

export type OwnTool = keyof typeof OWN_TOOLS;
export type InputOf<Tool extends OwnTool> = z.output<(typeof OWN_TOOLS)[Tool]['input']>;
