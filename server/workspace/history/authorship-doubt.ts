/**
 * Set on changes that were found on disk, where a person's own may be among them.
 *
 * - `unsure`: they are a command's, but the person may have saved one of the files meanwhile.
 * - `unclaimed`: nobody has said whose they are, so only an undo that names their call takes them back.
 */
export type AuthorshipDoubt = 'unsure' | 'unclaimed';
