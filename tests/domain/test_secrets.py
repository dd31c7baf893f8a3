"""Secret-shaped values are put together here, so that the repository holds none."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prparty.domain.secrets import MASK, mask

RANDOM = "q7Zp" + "2LxV9mKd" + "4RwT8bNc" + "3HyF6sJg" + "5AeU1oXi"
WEAK = "hunter" + "22"
KEY_LINE = (RANDOM * 2)[:64]
KEY = ["-----BEGIN RSA " + "PRIVATE KEY-----", KEY_LINE, KEY_LINE[::-1], "Zm9vYg==", "-----END RSA PRIVATE KEY-----"]

TOKENS = [
    *(prefix + RANDOM for prefix in ("ghp_", "glpat-", "xoxb-1", "sk_live_", "sk-ant-", "sk-", "npm_", "hf_")),
    "AKIA" + RANDOM[:16].upper(),
    "AIza" + RANDOM[:35],
    f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
]
PLACES = [
    'password = "§"',
    "DB_PASSWORD=§",
    "export API_TOKEN=§ # for the build",
    "docker run -e MYSQL_PWD=§ mysql",
    "  password: §",
    "  - POSTGRES_PASSWORD=§",
    "spring.datasource.password=§",
    "password = §",
    'apiKey := "§"',
    'var clientSecret string = "§"',
    'const token: string = "§";',
    'SECRET_KEY: Final[str] = b"§"',
    "'password' => '§',",
    '{"user": "a", "password": "§"}',
    r'"{\"password\": \"§\"}"',
    'config["secret_key_base"] = "§"',
    'os.getenv("SECRET_KEY", "§")',
    'process.env.JWT_SECRET || "§"',
    'source.setPassword("§");',
    'if (password === "§") {',
    "<password>§</password>",
    "PASSWORD=${PASSWORD:-§}",
    "redis://:§@cache.internal",
    "postgres://shop:§@db/shop",
    "Server=db;User Id=sa;Password=§;Encrypt=true",
    "https://host/hook?access_token=§&page=2",
    "mysql --password=§ shop",
    "İİİ password: '§'\r",
]
ORDINARY = [
    "password = request.form['password']",
    "token = new_token",
    "    password=password,",
    "    token=self.token",
    "  password: string;",
    "    password: SecretStr",
    "def login(user: str, password: str) -> Token:",
    'ACCESS_TOKEN = "access_token"',
    'token_url = "https://host/oauth/token"',
    '"password": "Enter your password",',
    'type={shown ? "password" : "search"}',
    'typeof token === "string"',
    "GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}",
    "PASSWORD=$DB_PASSWORD",
    "  id-token: write",
    'headers = {"Authorization": f"Bearer {token}"}',
    'url = f"postgres://{user}:{password}@{host}"',
    'print("password: " + shown + "!")',
    'fields = ("password", "email")',
    "max_tokens = 4096",
    "Mono<AccessToken> refresh(Exchange exchange) {",
    'post "/reset_password" => "login#reset",',
    "password === '' ? t('required') : null",
    'key = "created_at"',
    'credentials: "same-origin",',
    "secret := os.Getenv(name)",
    "token = sha256(raw).hexdigest()",
]


@pytest.mark.parametrize("token", TOKENS)
def test_masks_a_token_by_its_shape(token):
    assert mask(f"use({token})") == f"use({MASK})"


@pytest.mark.parametrize("place", PLACES)
def test_masks_a_value_by_its_place(place):
    for value in (RANDOM, WEAK, RANDOM * 200):
        assert mask(place.replace("§", value)) == place.replace("§", MASK)


@pytest.mark.parametrize("line", ORDINARY)
def test_leaves_ordinary_code(line):
    assert mask(line) == line


@pytest.mark.parametrize("separator", ["\n", "\r\n", "\\n", '\\n" +\n  "'])
def test_masks_a_private_key_however_it_is_broken(separator):
    assert mask(separator.join(KEY)) == separator.join([KEY[0], MASK, MASK, MASK, KEY[-1]])


def test_masks_a_line_from_the_middle_of_a_key():
    assert mask(KEY_LINE) == MASK


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.lists(st.sampled_from([*PLACES, *ORDINARY, *TOKENS]), max_size=2).map(" ".join), max_size=6))
def test_masks_line_by_line_and_only_once(templates):
    lines = [template.replace("§", RANDOM) for template in templates]
    masked = mask("\n".join(lines))
    assert masked == "\n".join(map(mask, lines))
    assert mask(masked) == masked
