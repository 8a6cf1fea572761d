// A model sends a few words at a time, and waking a session costs more than reading them does. So a process with many
// long replies under way reads them all on one beat.

const CROWD_SIZE = 32;
const BEAT_MS = 60;
/** A reply of fewer chunks is never held up. */
const FREE_CHUNKS = 16;
/** A larger chunk comes from a fast source, which waiting would only slow. */
const TRICKLE_BYTES = 8192;

const crowd = new Set<CrowdMember>();
let beat: Promise<void> | undefined;

/** One reply that is being read. */
export class CrowdMember {
  #chunks = 0;

  /** What to wait for before the next chunk is read, if anything. */
  pauseAfter(chunk: Uint8Array): Promise<void> | undefined {
    if (++this.#chunks <= FREE_CHUNKS || chunk.length > TRICKLE_BYTES) return undefined;
    return crowd.add(this).size < CROWD_SIZE ? undefined : nextBeat();
  }

  leave(): void {
    crowd.delete(this);
  }
}

function nextBeat(): Promise<void> {
  beat ??= new Promise((resolve) => {
    setTimeout(() => {
      beat = undefined;
      resolve();
    }, BEAT_MS);
  });
  return beat;
}
