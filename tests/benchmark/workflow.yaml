id: topics
question: What do people speak of?
steps:
  - {id: frame, type: sample, spec: {method: all}, outputs: [{name: sources, type: source_set}]}
  - id: coding
    type: code
    inputs: [sources]
    spec:
      model: MODEL
      instruction: Mark each sentence with its topic.
      columns: [{name: topic, type: category, means: what it is about, values: [VALUES]}]
    outputs: [{name: mentions, type: quotes}]
  - id: count
    type: compute
    inputs: [mentions]
    spec:
      figures:
        on_water: {reduce: share, over: units, where: {topic: water}}
        by_district: {reduce: count, over: {group: [district, topic]}}
    outputs: [{name: figures, type: table}]
  - id: weigh
    type: judge
    inputs: [figures]
    spec:
      rubric:
        verdicts: [{name: common, means: most speak of water}, {name: rare, means: few do}]
        criteria:
          - name: reach
            standards:
              - {verdict: common, means: half or more, rule: {metric: on_water, gte: 0.5}}
              - {verdict: rare, means: fewer}
    outputs: [{name: verdict, type: judgement}]
