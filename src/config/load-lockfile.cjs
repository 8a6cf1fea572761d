// proper-lockfile hooks the process's exit as it loads, so it must wait until a lock is needed. Only `require` can
// load it then without making the caller asynchronous.

/** @returns {typeof import("proper-lockfile")} */
exports.loadLockfile = () => require("proper-lockfile");
