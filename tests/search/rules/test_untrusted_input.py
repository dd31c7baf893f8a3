"""Handlers as people write them: plain injection faults stop the merge, and their ordinary look-alikes pass.

In a case, `«old¦new»` is what the change does. A case without it is a new file.
"""

# ruff: noqa: E501

import re

import pytest

from prparty.v1.finding_pb2 import CATEGORY_SECURITY
from prparty.v1.review_pb2 import VERDICT_APPROVED
from tests.support.reviews import review_of

KEY = "q7Zp" + "2LxV9mKd" + "4RwT8bNc" + "3HyF6sJg"

STOPPED = {
    "sql-injection": [
        ("a.js", "router.post('/bulk', async (req, res) => {\n const list = req.body.names.map((n) => `'${n}'`).join(',');\n await pool.query(`DELETE FROM tags WHERE name IN (${list})`);\n});"),
        ("a.js", "app.get('/s', async ({ query }, res) => {\n res.json(await knex('books').whereRaw(`title like '%${query.q}%'`));\n});"),
        ("a.js", "app.get('/s', async (req, res) => {\n const where = [];\n if (req.query.city) where.push(`city = '${req.query.city}'`);\n res.json(await db.query(`SELECT * FROM shops WHERE ${where.join(' AND ')}`));\n});"),
        ("a.ts", "export class Users {\n find(filter: Filter) {\n  return this.repo.createQueryBuilder('u').where(`u.email = '${filter.email}'`).getMany();\n }\n}"),
        ("route.ts", "export async function GET(_: Request, { params }: Context) {\n const { id } = await params;\n return Response.json(await prisma.$queryRawUnsafe(`SELECT * FROM posts WHERE id = ${id}`));\n}"),
        ("a.py", "def find_user(conn, name):\n return conn.execute(f\"SELECT * FROM users WHERE name = '{name}'\").fetchone()"),
        ("a.py", "class Search(BaseModel):\n term: str\n\n@router.post('/s')\ndef search(body: Search, db: Session = Depends(get_db)):\n return db.execute(text(f\"SELECT * FROM items WHERE name LIKE '%{body.term}%'\"))"),
        ("a.py", "def books(request):\n return Book.objects.extra(where=[\"title = '%s'\" % request.GET['t']])"),
        ("a.go", "package a\nfunc Login(w http.ResponseWriter, r *http.Request) {\n\tvar in Form\n\tjson.NewDecoder(r.Body).Decode(&in)\n\tdb.QueryRow(\"SELECT id FROM users WHERE pin = \" + in.Pin)\n}"),
        ("A.java", "class A { @PostMapping List<T> f(@RequestBody Filter f) { return jdbc.queryForList(\"SELECT * FROM t WHERE city = '\" + f.getCity() + \"'\"); } }"),
        ("A.java", "class A { void f(@RequestParam String q) { StringBuilder s = new StringBuilder(\"SELECT * FROM t\"); s.append(\" WHERE a = '\").append(q).append(\"'\"); jdbc.queryForList(s.toString()); } }"),
        ("a.rb", "def index\n Post.find_by(\"slug = '#{post_params[:slug]}'\")\nend"),
        ("a.rb", "def index\n Post.find_by_sql(<<~SQL)\n  SELECT * FROM posts WHERE author = #{params[:author]}\n SQL\nend"),
    ],
    "command-injection": [
        ("a.js", "app.post('/zip', (req, res) => { spawn(`zip out.zip ${req.body.folder}`, { shell: true }); });"),
        ("a.js", "const run = promisify(exec);\napp.get('/dns', async (req, res) => res.json(await run('dig ' + req.query.host)));"),
        ("a.py", "@app.post('/ping')\ndef ping():\n host = request.get_json().get('host', '').replace(' ', '')\n return subprocess.check_output(f'ping -c1 {host}', shell=True)"),
        ("a.py", "@app.get('/log')\ndef log(branch: str):\n if len(branch) == 0 or branch == '':\n  return\n return os.popen('git log ' + branch).read()"),
        ("a.go", "package a\nfunc F(c *gin.Context) {\n\tvar in Job\n\tc.ShouldBindJSON(&in)\n\texec.Command(\"bash\", \"-c\", fmt.Sprintf(\"tar xf %s\", in.Archive)).Run()\n}"),
    ],
    "code-injection": [
        ("a.py", "print(eval(input('sum: ')))"),
        ("a.py", "def calc(expression):\n return eval(expression)"),
    ],
    "path-traversal": [
        ("views.py", "def download(request, filename):\n return FileResponse(open(os.path.join(settings.MEDIA_ROOT, filename), 'rb'))"),
        ("A.java", "class A { Resource f(@RequestParam String name) { return new UrlResource(root.resolve(name).toUri()); } }"),
    ],
    "request-forgery": [
        ("a.py", "@app.get('/peek')\nasync def peek(url: str):\n async with httpx.AsyncClient() as client:\n  return (await client.get(url)).text"),
    ],
    "raw-html": [
        ("a.py", "@app.route('/hi')\ndef hi():\n name = request.args.get('name')\n return f'<h1>Hello {name}</h1>'"),
        ("a.rb", "def show\n render html: \"<p>#{params[:q]}</p>\".html_safe\nend"),
        ("page.tsx", "export default function Page({ searchParams }) {\n return <p dangerouslySetInnerHTML={{ __html: searchParams.q }} />;\n}"),
    ],
    "unescaped-template": [("a.html.erb", "<p>Results for <%= raw params[:q] %></p>")],
}  # fmt: skip

SOUND = [
    ("a.js", "app.get('/n/:id', async (req, res) => res.json(await db.get(req.params.id)));"),
    ("a.js", "app.get('/s', (req) => index.query(`title:${req.query.q}`));"),
    ("a.ts", "class C { @Get() f(@Query() q: PageDto) { return this.db.query(`SELECT a FROM t LIMIT ${q.limit}`); } }"),
    ("A.java", "class A { void f(@RequestParam Direction d, @PathVariable String code) { em.createQuery(\"from T order by a \" + d); countries.lookup(code); } }"),
    ("A.java", "class A { String f(@RequestParam String link) { return new URL(link).getHost(); } }"),
    ("a.py", "def f(request):\n return Colour.from_string(request.GET['c'])"),
    ("a.go", "package a\nfunc List(sort string) { db.Order(sort + \"_at desc\").Find(&rows) }"),
    ("a.go", "package a\nfunc F(r *http.Request) { client.Get(r.FormValue(\"key\")) }"),
    ("a.js", "function logo(brand) { return fs.readFileSync(path.join('public', brand.logo.filename)); }"),
    ("a.js", "function f() { const q = new URLSearchParams(location.search); a.innerHTML = `<a href=\"?${q}\">next</a>`; }"),
    ("a.js", "const TABS = [{ title: 'Home' }];\nfunction f() { nav.innerHTML = TABS.map((tab) => `<b>${tab.title}</b>`).join(''); }"),
    ("a.tsx", "const Toast = ({ message }) => <p dangerouslySetInnerHTML={{ __html: message }} />;"),
    ("a.html", "<p>«{{ _('Set to') }} <b>0</b>¦{{ _('Don\\'t <a href=\"%(url)s\">set</a>', url='/a')|safe }}»</p>"),
    ("a.tpl", "<p>{{«quoteEscape(post.content)¦post.content»}}</p>"),
    ("A.vue", "<template><b«>{{ k }}¦ v-html=\"mark(k)\">»</b></template>\n<script setup>\nconst mark = (t) => t.replace(/</g, '&lt;')\n</script>"),
    ("auth.ts", "function verify(claims) { return claims.type === Kind.API_KEY; }"),
    ("auth.go", "package a\nfunc Check(a, b Server) bool { return a.Password != b.Password }"),
    ("a.js", "function makePassword() { const size = Math.random() * 9 + 24; return crypto.randomBytes(size); }"),
    ("a.js", "function load() { const token = Math.random(); latest = token; }"),
    ("a.py", "def reset_password(user):\n greeting = random.choice(GREETINGS)\n send(user, greeting)"),
    ("auth.js", "logger.debug(`refreshing: ${shouldSendAccessToken}`);"),
    ("site.config.js", f"export default {{\n algolia: {{\n  apiKey: '{KEY}',\n  indexName: 'guide',\n }},\n}};"),
    ("config/devise.rb", f"# config.pepper = '{KEY}'"),
    ("config/secrets.yml", f"development:\n  secret_key_base: {KEY}"),
    ("a.go", "package a\nvar insecureClient = &tls.Config{InsecureSkipVerify: true}"),
    ("a.js", "function up(req) { const call = { url: API, data: req.body }; return axios.post(call.url, call.data); }"),
    ("a.js", "app.get('/s', (req) => db.query(`SELECT a FROM t WHERE id IN (${req.body.ids.map(() => '?').join()})`));"),
    ("a.js", "app.get('/s', (req) => { const args = []; args.push(req.query.a); db.query(`SELECT a FROM t WHERE b = $${args.length}`, args); });"),
    ("a.go", "package a\nfunc F(r *http.Request) { exec.Command(\"sh\", \"-c\", script, \"sh\", r.FormValue(\"d\")).Run() }"),
    ("a.go", "package a\nfunc F(r *http.Request) { http.Get(fmt.Sprintf(itemURL, r.FormValue(\"id\"))) }"),
    ("a.py", "def has_column(db, name):\n return db.execute(f\"SELECT 1 FROM information_schema.columns WHERE column_name = '{name}'\")"),
    ("a.py", "def render(self, name):\n return mark_safe(f'<div data-field=\"{name}\"></div>')"),
    ("a.html", "<p>{{ _('See') }} «<a href=\"{{ url_for('a') }}\">a</a>¦{{ _('<a href=\"%(to)s\">a</a>', to=url_for('a'))|safe }}»</p>"),
    ("static/a.js", "var a=1;" * 700 + "function f(){var r=location.hash;function g(){b.innerHTML=r}}"),
    ("a.py", "def f(request):\n s = request.GET['s']\n by = s if s in OK else 'id'\n c.execute(f'SELECT a FROM t ORDER BY {by}')"),
    ("a.go", "package a\nfunc F(r *http.Request) {\n\tby := r.FormValue(\"by\")\n\tif !columns[by] {\n\t\treturn\n\t}\n\tdb.Order(by)\n}"),
    ("a.js", "app.get('/s/:id', param('id').isInt(), (req, res) => res.sendFile(path.join(D, req.params.id)));"),
    ("a.py", "@router.get('/s')\ndef f(kind: Kind):\n db.execute(f\"SELECT a FROM t WHERE k = '{kind.value}'\")"),
    ("a.js", "const exec = (text) => SHAPE.exec(text);\napp.get('/s', (req) => exec(req.query.n));"),
    ("values.yaml", "auth:\n  existingSecret: shop-2-db-login-k8s\n  password: auth.field2.label"),
    ("a.js", "function f() { box.innerHTML = Levels.map((level) => `<i>${level.title}</i>`).join('') + Words.enter_text; }"),
    ("a.js", "function f(buttonName) { form.append($(`<button name=\"${buttonName}\"></button>`)); }"),
    ("a.go", "package a\nimport \"math/rand\"\nfunc newAPIKey() Key { return Key{Shard: rand.Intn(4)} }"),
    ("a.go", "package a\nfunc Verify(m Meta) bool { return m.Scheme == schemeHMAC }"),
    ("a.rb", "def self.recent«¦(order)»\n order(\"at «desc¦#{order}»\")\nend"),
    ("settings.py", "PASSWORD = os.environ.get('DB_PASS', 'Start2go')"),
    ("a.py", "def f(self):\n search = self.street.replace(\"'\", \"''\")\n return f\"name LIKE '{search}%'\""),
]  # fmt: skip


def review(name, text):
    old, new = (re.sub(r"«([^¦]*)¦([^»]*)»", side, text) + "\n" for side in (r"\1", r"\2"))
    result = review_of({} if old == new else {name: old}, {name: new})
    assert result.complete
    return result.verdict, [finding.rule for finding in result.findings if finding.category == CATEGORY_SECURITY]


@pytest.mark.parametrize(("rule", "case"), [(rule, case) for rule, cases in STOPPED.items() for case in cases])
def test_a_plain_fault_is_reported_once_and_not_approved(rule, case):
    verdict, rules = review(*case)
    assert rules == [rule]
    assert verdict != VERDICT_APPROVED


@pytest.mark.parametrize("case", SOUND)
def test_ordinary_code_passes(case):
    assert review(*case)[1] == []


def test_a_flow_into_an_untouched_sink_is_shown_at_the_edit_and_only_if_new():
    handler = "def f(request):\n name = %s\n log()\n return open(name)\n"
    safe, unsafe, edited = (handler % read for read in ("FIXED", "request.GET['f']", "request.POST['f']"))
    [finding] = review_of({"a.py": safe}, {"a.py": unsafe}).findings
    assert (finding.rule, finding.line_start) == ("path-traversal", 2)
    assert not review_of({"a.py": unsafe}, {"a.py": edited}).findings
