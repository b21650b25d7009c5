# A workflow is a question and the method that will answer it. It is registered on the log before
# it runs, so an auditor can see that the standards below were not fitted to the results.
id: full-granary
question: How well did the sealed bags work for the households that received them?

# Each step names its outputs, and later steps take those names as inputs.
steps:
  # 1. Choose what to read. The terms of reference use these same keywords, but attributes.csv
  #    marks them as background, so they are never evidence.
  - id: choose
    type: sample
    spec: {method: all}
    outputs: [{name: interviews, type: source_set}]

  # 2. Find the passages that bear on the question. `keywords` needs no model: it quotes each
  #    sentence that holds one of a value's words, and a final * matches any ending. It cannot
  #    tell "mould" from "no mould", so with your own interviews, read what it finds.
  - id: read
    type: code
    inputs: [interviews]
    spec:
      model: keywords
      instruction: Mark each sentence in which a household says what became of its maize, or why.
      columns:
        - name: finding
          type: category
          means: what the household reports
          values:
            - name: gain
              means: its maize fed it for longer, or sold for more
              keywords: [lasted, profit*]
            - name: loss
              means: grain went bad inside the programme's bags
              keywords: [mould*, rotted, spoil*, weevil*]
            - name: other_cause
              means: something besides the bags helps to explain a gain
              keywords: [rains, remittance*, tarmac]
    outputs: [{name: findings, type: quotes}]

  # 3. Count. A unit is one interview, so a household that says a thing twice counts once.
  - id: count
    type: compute
    inputs: [findings]
    spec:
      figures:
        share_with_gain: {reduce: share, over: units, where: {finding: gain}}
        share_with_loss: {reduce: share, over: units, where: {finding: loss}}
        # `district` is a column of attributes.csv.
        losses_by_district:
          reduce: count
          over: {group: district, across: units}
          where: {finding: loss}
        # No criterion uses this one. It warns against crediting the bags with every gain.
        naming_another_cause: {reduce: count, over: units, where: {finding: other_cause}}
    outputs: [{name: figures, type: table}]

  # 4. Judge. Each criterion gets the first standard whose rule holds. A last standard with no
  #    rule takes the rest.
  - id: judge
    type: judge
    inputs: [figures, findings]
    spec:
      rubric:
        verdicts: # best first
          - {name: strong, means: most households report a gain and few lost grain}
          - {name: adequate, means: the bags worked for many but let down or missed many others}
          - {name: weak, means: few households report a gain or most lost grain}
        criteria:
          - name: benefit
            standards:
              - verdict: strong
                means: at least six households in ten report a gain
                rule: {metric: share_with_gain, gte: 0.6}
              - verdict: adequate
                means: at least four in ten do
                rule: {metric: share_with_gain, gte: 0.4}
              - verdict: weak
                means: fewer than four in ten do
          - name: reliability
            standards:
              - verdict: strong
                means: at most three households in ten lost grain in the bags
                rule: {metric: share_with_loss, lte: 0.3}
              - verdict: adequate
                means: at most half did
                rule: {metric: share_with_loss, lte: 0.5}
              - verdict: weak
                means: more than half did
        # One household's gain does not make up for another's lost harvest.
        overall: {combine: worst}
    outputs: [{name: verdict, type: judgement}]
