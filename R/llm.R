#' Name a language model
#'
#' Given as `annotate_hilda(x, llm = )`, the model labels the clusters beside
#' the graph, and overrules it as far as it earns trust. A model's name alone
#' also does as `llm`, and a list of models or names makes a consensus. Only
#' genes, summaries of whole clusters, the species, the tissue and your
#' `context` are sent. Keys come from environment variables, such as
#' `OPENAI_API_KEY`, and are never stored.
#'
#' A cluster whose requests fail keeps the graph's label, with the status
#' `failed`, and draws a warning.
#'
#' @param model The model's name, such as `"ollama/llama3.3"`.
#' @param ... Settings of the Python class `schilda.LLM`, which holds their
#'   defaults. The usual ones are:
#'   * `base_url`: any OpenAI-compatible endpoint.
#'   * `context`: what the model should know about the study.
#'   * `method`: `"paper"` for the method as published.
#'   * `reasoning_effort`, `max_tokens`: for a model that reasons.
#'   * `dry_run = TRUE`: count requests and tokens, and send nothing.
#'   * `max_requests`; `max_cost`, with `input_price` and `output_price`.
#'   * `requests`, `replies`: batch files. While replies are pending, the run
#'     stops with a condition of class `hilda_replies_pending`.
#'
#' @return The settings, as plain data.
#' @examples
#' llm <- hilda_llm("ollama/llama3.3", dry_run = TRUE)
#' labels <- annotate_hilda(list(a = c("MS4A1", "CD79A", "CD19")), llm = llm)
#' both <- list(llm, hilda_llm("ollama/qwen3"))
#' labels <- annotate_hilda(list(a = c("MS4A1", "CD79A", "CD19")), llm = both)
#' @export
hilda_llm <- function(model, ...) {
    core_call("LLM", model, ...)
}
