# Installs Ouroboros for this user. Native Windows is experimental: prefer WSL 2.
$ErrorActionPreference = 'Stop'

function Confirm-Step([string] $Question) {
    -not [Console]::IsInputRedirected -and (Read-Host "$Question [y/N]") -eq 'y'
}

$releases = if ($env:OUROBOROS_RELEASES) { $env:OUROBOROS_RELEASES } else { '@RELEASES@' }
$prefix = if ($env:OUROBOROS_PREFIX) { $env:OUROBOROS_PREFIX } else { Join-Path $env:LOCALAPPDATA 'Programs/Ouroboros' }
$archive = 'ouroboros-x86_64-windows.tar.gz'

if (-not (Get-Command git -ErrorAction SilentlyContinue)) {
    if ((Get-Command winget -ErrorAction SilentlyContinue) -and (Confirm-Step 'Ouroboros needs Git. Install it with winget?')) {
        winget install --id Git.Git --exact --source winget
    } else {
        Write-Warning 'Ouroboros needs Git and its bash: winget install --id Git.Git'
    }
}

$stage = New-Item -ItemType Directory -Path (Join-Path ([IO.Path]::GetTempPath()) ([Guid]::NewGuid()))
try {
    foreach ($file in $archive, "$archive.sha256") {
        Invoke-WebRequest -UseBasicParsing "$releases/$file" -OutFile (Join-Path $stage $file)
    }
    $expected = (Get-Content (Join-Path $stage "$archive.sha256") -Raw).Substring(0, 64)
    if ((Get-FileHash (Join-Path $stage $archive) -Algorithm SHA256).Hash -ne $expected) {
        throw "$archive does not have its checksum. Nothing was installed."
    }
    tar -xzf (Join-Path $stage $archive) -C $stage ouroboros.exe
    $bin = New-Item -ItemType Directory -Force -Path (Join-Path $prefix 'bin')
    Move-Item -Force (Join-Path $stage 'ouroboros.exe') $bin
} finally {
    Remove-Item -Recurse -Force $stage
}

Write-Output "Installed Ouroboros in $bin."
$path = [string] [Environment]::GetEnvironmentVariable('Path', 'User')
if ($bin.FullName -notin $path.Split(';') -and (Confirm-Step 'Add that to your PATH?')) {
    [Environment]::SetEnvironmentVariable('Path', "$bin;$path", 'User')
}
if (Confirm-Step 'Set it up in your coding agents now?') {
    & (Join-Path $bin 'ouroboros.exe') setup
} else {
    Write-Output 'Next: `ouroboros demo` shows the loop, and `ouroboros setup` puts it into your coding agents.'
}
