<tool id="methloom_import" name="methloom import" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>one sample's methylation calls or reads as CpG counts</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements">
        <expand macro="import_packages"/>
    </expand>
    <expand macro="run" analysis="import" out="sample.cpg"/>
    <inputs>
        <param name="file" type="data" format="data" label="Methylation calls or reads" help="Choose a collection to import all of its samples side by side."/>
        <param name="format" type="select" optional="true" label="Format" help="Leave empty to have it recognised from the content.">
            <expand macro="count_formats"/>
        </param>
        <expand macro="genome" help="Settles strands and contexts. CRAM files, and reads without methylation tags, need it."/>
        <expand macro="import_settings"/>
    </inputs>
    <outputs>
        <data name="counts" format="binary" from_work_dir="sample.cpg" label="CpG counts: ${tool.name} on ${on_string}">
            <expand macro="build"/>
        </data>
    </outputs>
    <tests>
        <test expect_num_outputs="1">
            <param name="file" value="stem.cov" ftype="tabular"/>
            <output name="counts" ftype="binary">
                <assert_contents>
                    <has_size min="500"/>
                </assert_contents>
            </output>
            <assert_stdout>
                <has_text_matching expression="as bismark-cov: \d+ rows"/>
            </assert_stdout>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Reads one sample's bisulfite or long-read methylation data, and keeps the number of methylated and
unmethylated reads at each CpG in a compact file for methloom's **tree**, **lineage**, **compare** and
**dmr**.

Those tools also read the original files. Importing pays for whole genomes: run on a collection, it
reads the samples side by side, and every later analysis starts at once. Names are kept.

**Input**

A per-cytosine table (Bismark, MethylDackel, bedMethyl from modkit or ENCODE, methylKit, allc, CGmap,
BSMAP, BISCUIT, DSS or EPP), or aligned reads as BAM or CRAM.

**Output**

A binary file that only methloom reads. Expand it in the history to see which format was recognised,
the overall methylation, and what was left out.
    ]]></help>
    <expand macro="cite_lineage"/>
</tool>
