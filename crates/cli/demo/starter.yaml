# A workflow to start from. It runs as it stands on any interviews in English:
#
#   warrant source add FOLDER     add your .txt and .md files
#   warrant check FILE            see what this file would do, or why it is refused
#   warrant run FILE              register it, then run it
#
# Its question, keywords and standards are placeholders. Write your own before the first run that
# matters, because the log keeps every version and shows an auditor which came first.
id: first-look
question: How many of the people interviewed speak of a benefit?

# Each step names its outputs, and later steps take those names as inputs.
steps:
  # 1. Choose what to read. For a draw that anyone can repeat, write one of these instead:
  #      spec: {method: random, n: 10, seed: 1}
  #      spec: {method: stratified, n: 10, seed: 1, stratify_by: [district]}
  #    `district` would be a column of the table given to `warrant source add --attributes`.
  - id: choose
    type: sample
    spec: {method: all}
    outputs: [{name: interviews, type: source_set}]

  # 2. Find the passages that bear on the question. Each quote is checked against its source.
  - id: read
    type: code
    inputs: [interviews]
    spec:
      # `keywords` quotes each sentence that holds one of a value's words, and a final * matches
      # any ending. It cannot tell "helped" from "never helped", so read what it finds.
      model: keywords
      #
      # To have a model read for meaning, set WARRANT_LOCAL_URL to an OpenAI-compatible server,
      # such as http://127.0.0.1:11434/v1 for Ollama. Delete the `keywords:` lines below, and write:
      #   model: local/NAME
      #
      # To use people's coding, make a CSV with the columns source, quote and theme, and run with
      # `--supply read=codings.csv`. Delete the `keywords:` lines below, and write:
      #   model: supplied
      instruction: >
        Mark each passage in which the person interviewed speaks of a benefit or a difficulty.
        Mark only their answers, never the interviewer's questions.
      columns:
        - name: theme
          type: category
          means: what the passage speaks of
          values:
            - name: benefit
              means: something helped or got better
              keywords: [benefit*, better, easier, helped, helpful, improv*, useful]
            - name: difficulty
              means: something got in the way or got worse
              keywords: [barrier*, difficult*, harder, problem*, struggl*, worse]
    outputs: [{name: passages, type: quotes}]

  # 3. Count. `units` are interviews and `rows` are passages. To count people who were interviewed
  #    more than once, name the attribute that identifies them beside `figures`: `unit: participant`.
  - id: count
    type: compute
    inputs: [passages]
    spec:
      figures:
        share_with_benefit: {reduce: share, over: units, where: {theme: benefit}}
        interviews_by_theme: {reduce: count, over: {group: theme, across: units}}
        passages_by_theme: {reduce: count, over: {group: theme}}
    outputs: [{name: figures, type: table}]

  # 4. Judge. Each criterion gets the first standard whose rule holds. A last standard with no
  #    rule takes the rest.
  - id: judge
    type: judge
    inputs: [figures, passages]
    spec:
      rubric:
        verdicts: # best first
          - {name: most, means: most interviews speak of a benefit}
          - {name: some, means: some interviews speak of a benefit}
          - {name: few, means: few interviews speak of a benefit}
        criteria:
          - name: reach
            standards:
              - verdict: most
                means: at least six interviews in ten
                rule: {metric: share_with_benefit, gte: 0.6}
              - verdict: some
                means: at least three in ten
                rule: {metric: share_with_benefit, gte: 0.3}
              - verdict: few
                means: fewer than three in ten
        # With several criteria, the verdict is the `worst` or the `best` of theirs.
        overall: {combine: worst}
    outputs: [{name: verdict, type: judgement}]
