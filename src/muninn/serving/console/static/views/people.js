// Finding a person.

import { finder } from "../parts/identity.js";
import { heading } from "../parts/layout.js";

export function people(page) {
  const onfind = (find) => page.go(page.linkWith({ find }));
  return [
    heading("People", "Each has one memory, under any number of identifiers."),
    finder(page, (person) => page.link("person", { person }), { text: page.params.find, onfind, name: "people" }),
  ];
}
