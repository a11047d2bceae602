// The key. It lasts as long as the tab, and a new tab asks the open ones for it. It is in no cookie and no address.

const NAME = "muninn.key";
const PATIENCE = 200;
const tabs = new BroadcastChannel(NAME);

let key = sessionStorage.getItem(NAME);

export const currentKey = () => key;

export function keep(secret) {
  key = secret;
  if (secret) sessionStorage.setItem(NAME, secret);
  else sessionStorage.removeItem(NAME);
}

/** In every tab. */
export function signOut() {
  tabs.postMessage({ out: true });
  leave();
}

export function askOtherTabs() {
  return new Promise((resolve) => {
    tabs.addEventListener("message", ({ data }) => data.key && resolve(data.key));
    tabs.postMessage({ asking: true });
    setTimeout(resolve, PATIENCE, null);
  });
}

function leave() {
  keep(null);
  dispatchEvent(new Event("signedout"));
}

tabs.addEventListener("message", ({ data }) => {
  if (data.asking && key) tabs.postMessage({ key });
  if (data.out) leave();
});
