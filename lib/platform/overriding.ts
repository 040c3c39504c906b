/** Lets the engine use a store or a claim that differs in a method or two. */

/** `target`, with `changes` in place of its own members. */
export function overriding<T extends object>(target: T, changes: Partial<T>): T {
  return new Proxy(target, {
    get(_, name): unknown {
      const member = Reflect.get(name in changes ? changes : target, name);
      return typeof member === "function" ? member.bind(target) : member;
    },
  });
}
