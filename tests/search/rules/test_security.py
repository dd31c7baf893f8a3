"""The security rules together, on more frameworks and phrasings than their own examples hold.

In a case, `«old¦new»` is what the change does. A case without it is a new file.
"""

# ruff: noqa: E501

import re

import pytest

from prparty.v1.finding_pb2 import CATEGORY_SECURITY
from tests.support.reviews import review_of

FAULTS = {
    "sql-injection": [
        ("a.py", 'def f(request):\n q = "SELECT id FROM t WHERE 1=1"\n q += " AND a = " + request.GET["a"]\n c.execute(q)'),
        ("a.py", '@app.get("/t")\ndef f(name: str):\n return db.execute(text(f"SELECT * FROM t WHERE a = {name}"))'),
        ("a.py", 'def f(name):\n c.execute("SELECT * FROM t WHERE a = %s"«, [name]¦ % name»)'),
        ("a.ts", "class C { @Get() f(@Query('q') q: string) { return this.b.where(`t.name = ${q}`); } }"),
        ("a.js", "function find(a) { return db.query('select * from t where a=' + a); }\n«¦find(req.query.a);»"),
        ("a.ts", "const f = (o) => db.query(«'SELECT a FROM t WHERE b = $1', [o.b]¦`SELECT a FROM t WHERE b = ${o.b}`»);"),
        ("a.go", 'package a\nfunc F(c *gin.Context) { db.Order(c.Query("sort")).Find(&rows) }'),
        ("A.java", 'class A { void f(@RequestParam String q) { em.createQuery("from T where a = \'" + q + "\'"); } }'),
        ("a.rb", "def index\n Order.order(Arel.sql(params[:sort]))\nend"),
    ],
    "command-injection": [
        ("a.go", 'package a\nfunc F(r *http.Request) { exec.Command("sh", "-c", "ls "+r.FormValue("d")).Run() }'),
        ("a.rb", "def show\n `convert #{params[:file]} out.png`\nend"),
        ("A.java", 'class A { void f() { Runtime.getRuntime().exec("ls " + request.getParameter("d")); } }'),
    ],
    "path-traversal": [
        ("a.py", 'def f():\n return send_file(os.path.join(ROOT, request.args.get("f")))'),
        ("A.java", "class A { void f(@PathVariable String n) { Files.readString(Paths.get(ROOT, n)); } }"),
        ("a.rb", 'def show\n send_file Rails.root.join("files", params[:name])\nend'),
    ],
    "request-forgery": [
        ("a.ts", "export async function POST(request) { const { url } = await request.json(); await fetch(url); }"),
    ],
    "open-redirect": [
        ("a.rb", "def create\n redirect_to params[:back] || root_path\nend"),
        ("a.js", "app.get('/go', (req, res) => { const to = req.query.to; if (to) res.redirect(to); });"),
        ("a.py", 'def f(request):\n return redirect(«safe_next(request)¦request.POST["next"]»)'),
    ],
    "raw-html": [
        ("a.js", "function show(note) { box.«textContent¦innerHTML» = note.title; }"),
        ("a.js", "function f(rows) { ul.innerHTML = rows.map((row) => `<li>${row.name}</li>`).join(''); }"),
        ("a.js", "function f(row) { let out = '<b>'; out += `<i>${row.name}</i>`; box.innerHTML = out; }"),
        ("a.rb", 'def badge(user)\n "<b>#{user.name}</b>".html_safe\nend'),
        ("a.py", 'def f(o):\n html = f"<i>{o.label}</i>"\n return mark_safe(html)'),
        ("a.py", "def f(o):\n return «o.label¦mark_safe(o.label)»"),
    ],
    "escaping-removed": [
        ("csv_out.py", "«def cell(v):\n return ' ' + v if v[0] in '=+-@' else v\n¦»def f(v):\n out.write(«cell(v)¦v»)"),
        ("A.java", "class A {\n String f(String text) {\n  return renderMarkdown(«escapeHtml4(text)¦text»);\n }\n}"),
        ("a.py", "def f(text):\n« page = convert(text)\n page = sanitize_html(page)\n return page¦ return convert(text)»"),
        ("a.ts", "const dump = (name) => `pg_dump ${«quote([name])¦name»}`;"),
        ("a.py", "def f(rows):\n for row in rows:\n  out.writerow(«escape_csv_cells(row)¦row»)"),
        ("a.js", "function f(q) {\n return new RegExp(«escapeRegExp(q)¦q», 'i');\n}"),
        ("a.js", "function f(text) {\n $('#bar').flash(«htmlEncode(text)¦text»);\n}"),
        ("a.py", 'def f(o):\n return «format_html("<i>{}</i>", o.name)¦f"<i>{o.name}</i>"»'),
        ("a.ts", "const link = (q) => `/find?q=${«encodeURIComponent(q)¦q»}`;"),
        ("a.js", "const bold = (t) => '<b>' + t«.replace(/</g, '&lt;')¦» + '</b>';"),
        ("a.tsx", "const A = ({ url }) => <a href={«sanitizeUrl(url)¦url»}>go</a>;"),
        ("a.go", "package a\nfunc F(p Page) {\n\tdata.Body = «policy.Sanitize(p.Body)¦p.Body»\n}"),
        ("a.rb", 'def f(term)\n where("a LIKE ?", "%#{«sanitize_sql_like(term)¦term»}%")\nend'),
        ("a.py", 'def f(n):\n« safe = escape(n)\n¦» return "<b>" + «safe¦n» + "</b>"'),
        ("a.go", 'package a\nfunc F(o Options) {\n\tsave(«pathutil.Clean(o.Name)¦o.Name»)\n}'),
    ],
    "guard-removed": [
        ("a.py", "class V:\n def _own(self, n):\n  if n.user != self.request.user:\n   raise PermissionDenied\n def post(self, n):\n«  self._own(n)\n¦»  n.delete()"),
        ("a.py", "def f(t):\n« if t.expires_at < now():\n  raise InvalidToken\n¦» return t.user"),
        ("a.js", "function set(o, k, v) {\n« if (k === '__proto__') return;\n¦» o[k] = v;\n}"),
        ("a.js", "function hear(e) {\n« if (e.origin !== HOME) return;\n¦» run(e.data);\n}"),
        ("a.go", "package a\nfunc F(c *C, n N) error {\n«\tif n.ShelfID != c.Shelf.ID {\n\t\treturn c.NotFound()\n\t}\n¦»\treturn wipe(n)\n}"),
        ("a.rb", "class A < B\n«  load_and_authorize_resource\n¦»  def show; end\nend"),
        ("a.rb", "def update\n«  return render_403 unless @note.editable?\n¦»  @note.save\nend"),
        ("a.go", "package a\nfunc F(f File, userID int) {\n«\tif f.OwnerID != userID {\n\t\treturn\n\t}\n¦»\tdrop(f)\n}"),
        ("a.js", "function f(part) {\n«  if (!safeSegment(part)) throw new Error('no');\n¦»  return load(part);\n}"),
        ("a.py", "def f(to):\n ok = to« and is_safe_url(to)¦»\n return to if ok else '/'"),
        ("a.py", "def f(request, pk):\n« box = load(pk)\n if not request.user.can_view(box):\n  raise PermissionDenied\n return box¦ return load(pk)»"),
        ("a.ts", "router.post('docs.delete', auth(), async (ctx) => {\n«  authorize(user, 'delete', doc);\n¦»  go();\n});"),
        ("a.ts", "router.post('docs.list', «auth(), ¦»async (ctx) => {\n  go();\n});"),
        ("a.ts", "class C {\n«  @UseGuards(Admin)\n¦»  @Delete()\n  remove() {}\n}"),
        ("A.java", 'class A {\n«  @PreAuthorize("hasRole(1)")\n¦»  @PostMapping\n  void f() {}\n}'),
        ("a.rb", "class A < B\n«  before_action :authenticate_user!\n¦»  def show; end\nend"),
        ("a.py", "class V(«LoginRequiredMixin, ¦»View):\n model = T"),
        ("a.py", "def f(request, t):\n« if t.owner != request.user:\n  raise Http404\n¦» t.delete()"),
        ("a.py", "«@admins_only\n¦»def f():\n wipe()"),
        ("a.go", "package a\nfunc F(c *C) {\n«\tif !c.User.IsAdmin {\n\t\tc.NotFound()\n\t\treturn\n\t}\n¦»\twipe()\n}"),
        ("a.go", "package a\nfunc F(u string) error {\n«\tif err := validateURL(u); err != nil {\n\t\treturn err\n\t}\n¦»\treturn get(u)\n}"),
        ("a.go", 'package a\nfunc F(c *C, to string) {\n\tif «isSameSite(to)¦to != ""» {\n\t\tc.Redirect(to)\n\t}\n}'),
        ("a.py", "def f(to):\n if to« and is_safe_url(to)¦»:\n  go(to)"),
        ("a.py", "def f(request, t):\n« t.raise_unless_editable(request.user)\n¦» t.save()"),
        ("a.py", "def f(p):\n« if escapes(p):\n  raise Error('path traversal')\n¦» read(p)"),
        ("a.py", "def is_safe_url(u):\n« if u[1] == '/':\n  return False\n¦» return u[0] == '/'"),
        ("a.py", "def f(unit):\n« if unit not in ALLOWED_UNITS:\n  raise ValueError\n¦» run(unit)"),
    ],
    "guard-weakened": [
        ("a.py", "def f(u, t):\n «require_edit¦can_edit»(u, t)\n t.save()"),
        ("a.py", "def f(u, t):\n if not u.is_staff «or¦and» not u.has_perm(t):\n  raise PermissionDenied"),
        ("a.js", "function f(u, t) {\n if (!t« || t.ownerId !== u.id¦») throw new NotFound();\n}"),
    ],
    "permission-lowered": [
        ("a.ts", "const r = router({\n  drop: «protected¦public»Procedure.mutation(() => wipe()),\n});"),
        ("a.py", '@permission_required("shop.«change¦view»_order")\ndef f(request):\n order.save()'),
        ("a.ts", "route({ method: 'post', path: '/x', permission: «ADMIN¦NONE» });"),
    ],
    "ownership-filter-removed": [
        ("a.py", "def f(request, box, pk):\n check(box)\n Card.objects.get(pk=pk«, box=box¦»).delete()"),
        ("a.py", "class V:\n def f(self, request, pk):\n  «self.get_object()¦Card.objects.get(pk=pk)».delete()"),
        ("a.ts", "function f(req, id, boxId) {\n check(boxId);\n return db.card.delete({ where: { id«, boxId¦» } });\n}"),
        ("a.rb", "def show\n  @note = Note«.visible¦».find(params[:id])\nend"),
        ("a.py", "def f(request, pk):\n return T.objects«.restrict(request.user)¦».get(pk=pk)"),
        ("a.go", 'package a\nfunc F(id, u int) { db.Where("id = ?« AND repo_id = ?¦»", id«, u¦»).Delete(&T{}) }'),
        ("a.go", "package a\nfunc F(c *C) { store.GetLabel(«c.User.ID, ¦»id) }"),
        ("a.ts", "function f(id, userId) { return knex('t').where({ id«, userId¦» }).del(); }"),
    ],
    "hardening-removed": [
        ("a.go", "package a\nfunc F(r *R) { «safeHTTPClient()¦http.DefaultClient».Do(r) }"),
        ("a.py", "def f(u):\n validate_url(u)\n return requests.get(u«, allow_redirects=False¦»)"),
        ("a.py", "def f(z):\n z.extractall(d«, filter='data'¦»)"),
        ("a.js", "function f(u, res) {\n« delete u.password;\n¦» res.json(u);\n}"),
    ],
    "blocklist-shrunk": [("a.py", "class Meta:\n read_only_fields = ('id', «'is_superuser', ¦»'joined')")],
    "secret-in-log": [("a.rb", 'def f\n Rails.logger.info("key #{user.api_key}")\nend')],
    "weak-random": [("a.go", 'package a\nimport "math/rand"\nfunc NewToken() int { return rand.Intn(99999) }')],
    "unverified-tls": [("a.rb", "def f\n http.verify_mode = OpenSSL::SSL::VERIFY_NONE\nend")],
    "guard-bypassed": [("A.java", "class A { void f(Http http) {\n http«¦.csrf().disable()».build();\n} }")],
}  # fmt: skip

SOUND = [
    ("a.rb", "def index\n Order.where(name: params[:name]).order(params[:sort].to_i)\nend"),
    ("a.py", 'def f(request):\n s = request.GET["s"]\n if s not in OK:\n  s = "id"\n c.execute(f"SELECT a FROM t ORDER BY {s}")'),
    ("a.py", 'def f(request):\n s = COLUMNS[request.GET["s"]]\n c.execute(f"SELECT a FROM t ORDER BY {s}")'),
    ("a.py", 'def f(request):\n s = request.GET["s"]\n s = "id"\n c.execute(f"SELECT a FROM t ORDER BY {s}")'),
    ("a.py", 'def f(request):\n raise ValueError(f"SELECT failed for {request.GET}")'),
    ("a.py", 'def f(ids):\n c.execute("SELECT a FROM t WHERE id IN (%s)" % ",".join("?" for _ in ids), ids)'),
    ("a.js", "const f = (req) => db.query(`SELECT a FROM t ORDER BY a ${req.query.up ? 'ASC' : 'DESC'}`);"),
    ("a.js", "const f = (req) => { const page = parseInt(req.query.p); db.query(`SELECT a FROM t LIMIT ${page * 9}`); };"),
    ("a.js", "const f = (req) => pattern.exec(req.query.q) && users.where(req.query) && jobs.execute(req.body);"),
    ("a.js", "const f = (req, res) => res.redirect(`/orders/${req.params.id}`);"),
    ("a.go", 'package a\nfunc F(n int) { db.Query(fmt.Sprintf("SELECT a FROM t WHERE b = $%d LIMIT %v", n, n)) }'),
    ("a.go", 'package a\nfunc F(r *http.Request) { db.Query("SELECT a FROM t WHERE b = $1", r.FormValue("b")) }'),
    ("a.py", "«@login_required¦@staff_member_required»\ndef f(request): ..."),
    ("a.js", "function f(rows) { ul.innerHTML = rows.map((row) => `<li>${esc(row.name)}</li>`).join(''); }"),
    ("a.py", "def authenticate(token):\n return Key.query.filter(Key.token == token)"),
    ("a.py", "def face(name):\n return f\"url('{name}')\""),
    ("a.go", 'package a\nimport "x/ldap"\nfunc Auth(e E) bool { return e.Code == ldap.InvalidCredentials }'),
    ("a.html", "<p>{{ user.summary|to_markdown|safe }}</p>"),
    ("a.py", "@login_required\ndef «f¦g»(request): ..."),
    ("a.py", "def f(u):\n if «not u.is_staff¦u.role != STAFF»:\n  raise PermissionDenied"),
    ("a.tsx", "const A = ({ t }) => <p«  title={escape(t)}¦»>{t}</p>;"),
]  # fmt: skip


def security_rules_on(name, text):
    old, new = (re.sub(r"«([^¦]*)¦([^»]*)»", side, text) + "\n" for side in (r"\1", r"\2"))
    result = review_of({} if old == new else {name: old}, {name: new})
    assert result.complete
    return {finding.rule for finding in result.findings if finding.category == CATEGORY_SECURITY}


@pytest.mark.parametrize(("rule", "case"), [(rule, case) for rule, cases in FAULTS.items() for case in cases])
def test_finds(rule, case):
    assert security_rules_on(*case) == {rule}


@pytest.mark.parametrize("case", SOUND)
def test_stays_quiet_on_sound_code(case):
    assert security_rules_on(*case) == set()
