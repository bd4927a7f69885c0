// How an answer is drawn.

import { answerView, briefly, headline } from "./answer.js";
import * as policyViews from "./policy.js";
import { reasonsView } from "./reasons.js";
import { whatIfView } from "./what-if.js";

const modelViews = { headline, briefly, answerView, reasonsView, whatIfView };

export const viewsOf = (model) => (model.policy ? policyViews : modelViews);
