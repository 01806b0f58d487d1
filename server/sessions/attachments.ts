// Code above `sessions/`, such as an agent's adapter, often has state that must live exactly as long as a session.
// It declares a class for that state, and the session owns the one instance: `session.attachments.of(TheClass)`.

export type AttachmentClass<Attachment extends object> = new () => Attachment;

/** One instance of each class that was asked for. */
export class Attachments {
  private readonly instances = new Map<AttachmentClass<object>, object>();

  /** Makes the instance at its first use. */
  of<Attachment extends object>(type: AttachmentClass<Attachment>): Attachment {
    const instance = this.find(type) ?? new type();
    this.instances.set(type, instance);
    return instance;
  }

  /** Gives undefined where nobody has asked for the instance yet. */
  find<Attachment extends object>(type: AttachmentClass<Attachment>): Attachment | undefined {
    const instance = this.instances.get(type);
    return instance instanceof type ? instance : undefined;
  }
}
