// Sets pitap up during `pi install` and `pi update`, so that pi's next start does not wait for it.
import { findPitap } from "./find.mjs";

// A failure here would make pi delete the package.
await findPitap().catch((error) => console.error(`pitap: ${error.message} pi's next start tries again.`));
