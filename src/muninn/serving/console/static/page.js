// What a view is given: its address, who is asking, and the operations as them.

import { addressOf } from "./address.js";
import { call, callForText } from "./api.js";

const ROLES = ["reader", "writer", "admin", "operator"];

export class Page {
  /** False once the user has gone elsewhere. */
  isCurrent = true;
  #pending = new Set();
  #person;

  /** `me` is what `whoami` said, and `refresh` draws the current address again. */
  constructor({ view, id, params }, me, refresh) {
    Object.assign(this, { view, id, params, me, refresh });
    this.tenant = params.tenant ?? me.tenant;
    this.agent = params.agent ?? me.agent;
    this.personId = params.person;
  }

  can(role) {
    return ROLES.indexOf(this.me.role) >= ROLES.indexOf(role);
  }

  /** In the tenant, as the agent. `who` may name a person, as in {id} or {email}, or another agent. */
  call(name, members, who) {
    return this.awaiting(call(name, this.#asking(members, who)));
  }

  callForText(name, members, who) {
    return callForText(name, this.#asking(members, who));
  }

  /** In the chosen person's memory, or else in the workspace. */
  ask(name, members) {
    return this.call(name, members, { id: this.personId });
  }

  /** The chosen person, or null if there is nobody of that id. */
  person() {
    return (this.#person ??= this.ask("person.resolve"));
  }

  /** Every item of a listing. `next` takes a cursor and gives a page. */
  async all(next) {
    let items = [];
    let cursor = null;
    do {
      const found = await next(cursor);
      [items, cursor] = [items.concat(found.items), found.cursor];
    } while (cursor !== null && this.isCurrent);
    return items;
  }

  /** The address of another view, as the same tenant and agent, and about the same person. */
  link(view, params = {}, id = null) {
    const { tenant, agent, person } = this.params;
    return addressOf(view, id, { tenant, agent, person, ...params });
  }

  /** The address of this view, with some of its parameters changed. */
  linkWith(params) {
    return addressOf(this.view, this.id, { ...this.params, ...params });
  }

  go(address) {
    if (address === location.hash) this.refresh();
    else location.hash = address;
  }

  /** Put a change in the address, without drawing again or adding to the history. */
  amend(params) {
    if (!this.isCurrent) return;
    Object.assign(this.params, params);
    history.replaceState(history.state, "", this.linkWith({}));
  }

  /** Resolves when no call is on its way. */
  async settled() {
    do {
      await Promise.allSettled(this.#pending);
      await new Promise((resolve) => setTimeout(resolve));
    } while (this.#pending.size);
  }

  awaiting(promise) {
    const done = () => this.#pending.delete(promise);
    this.#pending.add(promise);
    promise.then(done, done);
    return promise;
  }

  #asking(members, who) {
    return { ...members, as: { tenant: this.tenant, agent: this.agent, ...who } };
  }
}
