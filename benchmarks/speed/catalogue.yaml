stages:
- type: list
  urls: ["http://HOST/catalogue/?page=1"]
  records: {op: css, selector: li.card}
  paginator: {op: next_link, label: next}
  total: {source: {op: css, selector: p.count}}
  fields:
    url: {source: {op: css, selector: a, attribute: href}, steps: [{op: url}]}
  follow: url
- type: detail
  fields:
    title: {source: {op: css, selector: h1}}
    price: {source: {op: css, selector: p.price}, steps: [{op: number}]}
    date: {source: {op: css, selector: time, attribute: datetime}, steps: [{op: date}]}
    sku: {source: {op: css, selector: span.sku}}
    description: {source: {op: css, selector: div.description p, many: true}, steps: [{op: join}]}
columns:
- {name: title, kind: text}
- {name: price, kind: number}
- {name: date, kind: date}
- {name: sku, kind: text}
- {name: description, kind: long_text}
key: [url]
access: {hosts: ["HOST"], rate: 1000000, concurrency: 8}
budget: {pages: 2000000, depth: 100000}
