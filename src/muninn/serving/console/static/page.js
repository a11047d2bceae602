// What a view is given: its address, who is asking, and the operations as them.

import { addressOf } from "./address.js";
import { call, callForText } from "./api.js";
import { endOf } from "./format.js";

const ROLES = ["reader", "writer", "admin", "operator"];
const LARGEST_BATCH = 500;

export class Page {
  /** False once the user has gone elsewhere. */
  isCurrent = true;
  #pending = new Set();
  #people = new Map();
  #batch;

  /** `me` is what `whoami` said, and `refresh` draws the current address again. */
  constructor({ view, id, params }, me, refresh) {
    Object.assign(this, { view, id, params, me, refresh });
    this.tenant = params.tenant ?? me.tenant;
    this.agent = params.agent ?? me.agent;
    this.personId = params.person;
    this.project = this.personId ? undefined : params.project;
  }

  can(role) {
    return ROLES.indexOf(this.me.role) >= ROLES.indexOf(role);
  }

  /** In the tenant, as the agent. `who` may name a person, as in {id} or {email}, or a {project}. */
  call(name, members, who) {
    return this.awaiting(call(name, this.#asking(members, who)));
  }

  callForText(name, members, who) {
    return callForText(name, this.#asking(members, who));
  }

  /** In the chosen person's or project's memory, or else in the workspace. */
  ask(name, members) {
    return this.call(name, members, { id: this.personId, project: this.project });
  }

  /** Which memory that is, for the middle of a sentence. */
  get place() {
    return this.personId ? "this person’s memory" : this.project ? "this project" : "the workspace";
  }

  /** The arguments that say how far a read reaches. Unless told, a project reads the workspace and a person not. */
  get reach() {
    const { as_of: date, workspace, alone } = this.params;
    return { as_of: endOf(date), include_workspace: this.personId ? Boolean(workspace) : !(this.project && alone) };
  }

  /** A person, by default the chosen one; or null if there is nobody of that id. */
  person(id = this.personId) {
    if (!this.#people.has(id)) this.#people.set(id, this.call("person.resolve", {}, { id }));
    return this.#people.get(id);
  }

  /** The `person` or `project` that has a record, and its `episode`. Rows that are drawn together share a call. */
  async whose(id) {
    if (!this.#batch || this.#batch.ids.size === LARGEST_BATCH) {
      const ids = new Set();
      const reply = Promise.resolve().then(() => {
        this.#batch = null;
        return this.call("console.whose", { ids: [...ids] });
      });
      this.#batch = { ids, reply };
    }
    this.#batch.ids.add(id);
    return (await this.#batch.reply)[id] ?? {};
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

  /** The address of another view, as the same tenant and agent, in the same memory, and as of the same date. */
  link(view, params = {}, id = null) {
    const { tenant, agent, person, project, as_of } = this.params;
    const memory = "person" in params || "project" in params ? {} : { person, project };
    return addressOf(view, id, { tenant, agent, as_of, ...memory, ...params });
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
