// The views. Those with an icon are in the menu. `role` only spares the user a refusal: the server decides.

import { audit } from "./views/audit.js";
import { context } from "./views/context.js";
import { data } from "./views/data.js";
import { graph } from "./views/graph.js";
import { lineage } from "./views/lineage.js";
import { links } from "./views/links.js";
import { people } from "./views/people.js";
import { person } from "./views/person.js";
import { projects } from "./views/projects.js";
import { quarantine } from "./views/quarantine.js";
import { record } from "./views/record.js";
import { records } from "./views/records.js";
import { rollback } from "./views/rollback.js";
import { search } from "./views/search.js";
import { start } from "./views/start.js";

const route = (draw, title, more) => ({ draw, title, role: "reader", ...more });
const ofTenant = (group, icon, role) => ({ group, icon, role, isTenantWide: true });

export const ROUTES = new Map([
  ["search", route(search, "Search", { group: "Explore", icon: "search" })],
  ["context", route(context, "Context", { group: "Explore", icon: "context" })],
  ["records", route(records, "Records", { group: "Explore", icon: "records" })],
  ["people", route(people, "People", ofTenant("Explore", "people", "reader"))],
  ["projects", route(projects, "Projects", ofTenant("Explore", "folder", "reader"))],
  ["graph", route(graph, "Graph", { group: "Explore", icon: "graph" })],
  ["start", route(start, "Get started", ofTenant("Explore", "plus", "writer"))],
  ["quarantine", route(quarantine, "Quarantine", ofTenant("Review", "shield", "admin"))],
  ["links", route(links, "Candidate links", ofTenant("Review", "link", "reader"))],
  ["rollback", route(rollback, "Rollback", ofTenant("Review", "undo", "admin"))],
  ["audit", route(audit, "Audit log", ofTenant("Govern", "list", "admin"))],
  ["data", route(data, "Export and erase", ofTenant("Govern", "download", "admin"))],
  ["person", route(person, "Person", { under: "people" })],
  ["record", route(record, "Record", { under: "records" })],
  ["lineage", route(lineage, "Lineage", { under: "records" })],
]);
