import "./compose.js";
import "./controls.js";
import "./dialogs.js";
import "./keys.js";
import "./live.js";
import "./requests.js";
import "./shell.js";
import "./times.js";
